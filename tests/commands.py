import subprocess


def output_of(*command, **options):
    """What a command prints. It must succeed, and pytest shows its errors if it does not."""
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout
