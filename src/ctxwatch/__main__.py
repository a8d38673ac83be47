from ctxwatch.cli import main

raise SystemExit(main())
