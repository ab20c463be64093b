"""PDFs. All but `client` runs in a child process."""
