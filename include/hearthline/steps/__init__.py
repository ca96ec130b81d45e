"""One module per task, with a function of the same name. Each reads, computes and writes."""
