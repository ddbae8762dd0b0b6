"""Listing the logs in S3 buckets, and copying the files that drivecap reads."""
