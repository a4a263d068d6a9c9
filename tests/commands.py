import subprocess


def output_of(*command, **options):
    """Runs a command and returns its stdout. If it fails, this raises and pytest shows its stderr."""
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout
