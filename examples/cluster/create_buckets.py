"""Creates those of the named buckets that do not exist yet."""

import sys

import boto3


def main() -> None:
    s3 = boto3.client("s3")
    existing = {bucket["Name"] for bucket in s3.list_buckets()["Buckets"]}
    for name in sorted(set(sys.argv[1:]) - existing):
        s3.create_bucket(Bucket=name)
        print(f"Created s3://{name}")


if __name__ == "__main__":
    main()
