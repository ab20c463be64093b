import os
import subprocess
import sys


def test_scoring_with_no_model_leaves_the_kernel_caches_of_the_users_program_alone():
    program = "import os, vse; vse.score('What?', ['a', 'b'], distance='exact'); print(*os.environ)"
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_CACHE_CAPACITY")}
    names = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split()
    assert {"ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"}.isdisjoint(names)
