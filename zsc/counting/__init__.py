"""Thompson et al.'s counting networks: their tasks, sweeps, runs, studies, claims and figures."""
