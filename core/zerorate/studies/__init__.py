"""Study files and the settings of a run."""
