from click.testing import CliRunner

from pipeline.cli import main


def wtalc(*words, status=0, **options):
    """The command, in this process."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result
