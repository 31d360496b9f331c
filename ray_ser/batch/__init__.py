"""A scoring run over an archive, without Ray: plan, work, commit."""
