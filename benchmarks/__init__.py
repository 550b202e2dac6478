"""Speed measurements. Run each as a module from the checkout: `python -m benchmarks.search --help`."""
