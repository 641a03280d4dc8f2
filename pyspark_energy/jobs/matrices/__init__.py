"""What the `spmm` and `bmm` jobs share: files, generators and flags."""
