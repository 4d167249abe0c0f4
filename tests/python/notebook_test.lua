-- The magics and the tutorial, in a real Jupyter kernel.
require("python_suite").add("tests/python/test_notebook.py", "numpy, ipykernel, nbclient")
