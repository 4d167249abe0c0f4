-- The Python client with other libraries' tensors.
local python_suite = require "python_suite"

python_suite.add("tests/python/test_torch.py", "numpy, torch")
python_suite.add("tests/python/test_cupy.py", "numpy, cupy")
