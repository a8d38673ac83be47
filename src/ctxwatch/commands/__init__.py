"""What several commands share: the parser and options, selecting calls, printing, and asking consent."""
