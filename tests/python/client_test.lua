-- The Python client.
local python_suite = require "python_suite"

python_suite.add("tests/python/test_values.py", "numpy")
python_suite.add("tests/python/test_shell.py", "numpy")
