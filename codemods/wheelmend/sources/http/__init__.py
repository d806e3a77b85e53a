"""HTTP requests and downloads, with the user's logins, proxy and certificates."""
