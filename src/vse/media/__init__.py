"""Opening images, and making perturbed views of them."""
