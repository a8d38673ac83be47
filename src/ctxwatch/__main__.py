"""Lets `python -m ctxwatch` run the program."""

from ctxwatch.cli import main

raise SystemExit(main())
