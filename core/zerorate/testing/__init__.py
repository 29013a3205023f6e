"""Deciding between hypotheses from the means of batches."""
