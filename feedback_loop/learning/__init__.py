"""The nightly refresh: from visits to judgements, to a candidate, through the gate."""
