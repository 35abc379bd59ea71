"""Uploads days of the simulated marketplace, each with the marker that the daily DAG waits for."""

import argparse
from datetime import UTC, date, datetime, timedelta
from io import BytesIO

import boto3
import pyarrow.csv

from rankloop_sandbox.marketplace import Marketplace


def main() -> None:
    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bucket")
    parser.add_argument("--last-day", type=date.fromisoformat, default=yesterday)
    parser.add_argument("--days", type=int, default=9)
    parser.add_argument("--searches", type=int, default=6000, help="in a day")
    options = parser.parse_args()

    s3, market = boto3.client("s3"), Marketplace()
    for age in reversed(range(options.days)):
        day, log = options.last_day - timedelta(days=age), BytesIO()
        pyarrow.csv.write_csv(market.day(day, options.searches), log)
        s3.put_object(Bucket=options.bucket, Key=f"{day}.csv", Body=log.getvalue())
        s3.put_object(Bucket=options.bucket, Key=f"_done/{day}", Body=b"")
        print(f"Uploaded s3://{options.bucket}/{day}.csv")


if __name__ == "__main__":
    main()
