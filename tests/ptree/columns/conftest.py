from tests.backends import backend as backend
