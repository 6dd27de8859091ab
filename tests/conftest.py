def pytest_addoption(parser):
    parser.addoption("--build-dir", default="build/venv", help="where the C tests and examples were built")
