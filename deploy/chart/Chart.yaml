apiVersion: v2
name: rankloop
description: rankloop's scorer hosts, which serve the live model and log what they show
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
