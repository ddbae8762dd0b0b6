"""Logs in S3 buckets: listing them, and copying the files that drivecap reads."""
