"""`vse methods`"""

import json
from typing import Any

from vse.answers.selection import read_settings
from vse.cli.options import Json, Plugins, load_plugins, with_settings
from vse.cli.terminal import show_table
from vse.config.groups import HELPER
from vse.config.settings import Settings
from vse.sources.base.estimators import Method, bind, every_method, probes_of
from vse.sources.base.probes import most_calls
from vse.views.tables import Table

NOTES = [
    "Higher always means less trustworthy. M is the number of samples and V the size of the vocabulary.",
    "Calls are for one question, the answer included; methods that need the same probe share its calls.",
]


@with_settings(["views"])
def methods(as_json: Json = False, plugins: Plugins = None, **settings: Any) -> None:
    load_plugins(plugins)
    described = [_describe(method, read_settings(settings)) for method in every_method()]
    if as_json:
        print(json.dumps(described))
        return
    rows = [
        [
            each["name"],
            ", ".join(each["needs"]),
            f"{each['model_calls']}" + (f" + {each['helper_calls']} helper" if each["helper_calls"] else ""),
            each["range"],
            each["summary"],
        ]
        for each in described
    ]
    show_table(Table("Methods", ["Name", "Needs", "Calls", "Range", "Score"], rows, NOTES))


def _describe(method: Method, settings: Settings) -> dict[str, Any]:
    method = bind(method, settings)
    calls = most_calls(probes_of(method), settings)
    return {
        "name": method.name,
        "summary": method.entry.summary,
        "needs": method.needs,
        "parameters": {name: value for name, value in method.arguments.items() if name in method.entry.parameters},
        "model_calls": calls.total() - calls[HELPER],
        "helper_calls": calls[HELPER],
        "range": method.entry.range,
    }
