"""What an experiment writes into --out: the journal, the log and result.json."""
