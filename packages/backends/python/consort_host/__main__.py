# This file must parse on every Python, however old, so that it can say what is wrong with the interpreter.
import os
import sys

if __name__ == "__main__":
    # Our packages go before any installed copy, and our own modules must not shadow a model's.
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [os.path.dirname(here)] + [entry for entry in sys.path if os.path.realpath(entry) != here]

    problem = None
    if sys.version_info[:2] < (3, 9):  # noqa: UP036
        problem = (
            sys.executable + " is Python " + sys.version.split()[0] + ", and models need 3.9 or later. "
            "Install a newer one and name it, as in: consort serve --python python3.13"
        )
    else:
        try:
            import numpy  # noqa: F401
        except ImportError as error:
            import shlex

            command = shlex.quote(sys.executable) + " -m pip install numpy"
            problem = "Python models need NumPy (" + str(error) + "). Install it with: " + command

    if problem is None:
        from consort_host.host import main

        main()
    else:
        sys.stderr.write(problem + "\n")
        # With this status, the server gives what was printed as the whole cause.
        sys.exit(78)
