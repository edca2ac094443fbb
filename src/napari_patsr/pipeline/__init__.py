"""The public verbs that join several steps, and the running of recorded steps on one scan or many."""
