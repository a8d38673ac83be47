"""The completion scripts, each in its real shell."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Each prints what Tab would offer at the end of the line in $LINE, one to a row.
ASKING = {
    "bash": """
        source ctxwatch.bash
        read -ra COMP_WORDS <<< "${LINE}_"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        COMP_WORDS[COMP_CWORD]=${COMP_WORDS[COMP_CWORD]%_}
        _shtab_ctxwatch
        if ((${#COMPREPLY[@]})); then printf '%s\\n' "${COMPREPLY[@]}"
        elif [[ $(complete -p ctxwatch) == *' -o default '* ]]; then compgen -f -- "${COMP_WORDS[COMP_CWORD]}"
        fi; true
    """,
    "fish": "source ctxwatch.fish; complete -C $LINE | cut -f 1",
    # zsh completes only in its line editor, so a second zsh runs on a pseudo-terminal.
    "zsh": """
        mkdir functions; cp ctxwatch.zsh functions/_ctxwatch
        print -r '
            fpath=($PWD/functions $fpath); autoload -U compinit; compinit -uD
            _insert_all() { _main_complete; compstate[insert]=all }; zle -C all complete-word _insert_all
            save() { print -rl -- ${(z)BUFFER} > words; BUFFER=exit; zle accept-line }; zle -N save
            bindkey "^A" all; bindkey "^B" save; PS1=ready' > .zshrc
        zmodload zsh/zpty; export ZDOTDIR=$PWD; zpty inner zsh -di
        zpty -r inner seen '*ready*'; zpty -wn inner "$LINE"$'\\C-a\\C-b'; zpty -r inner > /dev/null
        typed=(${=:-${LINE}_}); tail -n +$#typed words
    """,
}
OFFERS = {
    "ctxwatch re": ["replay", "report"],
    "ctxwatch --on": ["--once"],
    "ctxwatch guard --of": ["--off"],
    "ctxwatch report --by pr": ["pr", "project"],
    "ctxwatch why --all --agent c": ["claude", "codex"],
    "ctxwatch tune --lever thr": ["threshold"],
    "ctxwatch --completion fi": ["fish"],
    "ctxwatch why logs/se": ["logs/session.jsonl"],
    "ctxwatch history --import logs/se": ["logs/session.jsonl"],
    "ctxwatch logs/se": ["logs/session.jsonl"],
}


@pytest.mark.posix("a Unix shell")
@pytest.mark.parametrize(("line", "offered"), OFFERS.items())
@pytest.mark.parametrize("shell", ASKING)
def test_tab_offers_commands_flags_values_and_files(run, tmp_path, shell, line, offered):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/session.jsonl").touch()
    (tmp_path / f"ctxwatch.{shell}").write_text(run("--completion", shell).out)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [shell, "-c", ASKING[shell]],
        cwd=tmp_path,
        env=os.environ | {"LINE": line, "PATH": path, "TERM": "xterm"},
        capture_output=True,
        text=True,
        timeout=20,
    )
    assert (sorted(done.stdout.split()), done.stderr) == (offered, "")


def test_another_shell_is_refused_with_those_that_there_are(run):
    status, out, error = run("--completion", "tcsh")
    assert (status, out) == (2, "")
    assert all(shell in error for shell in ASKING)


def test_no_other_command_loads_the_library_or_the_help():
    code = "import sys, ctxwatch.cli; ctxwatch.cli.main(['report']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "ctxwatch.commands.flags" in loaded
    assert not {"shtab", "ctxwatch.commands.help_pages"} & set(loaded)
