apiVersion: v2
# The container is named after the chart, so this name keeps an upgrade from upstream's chart in place.
name: aws-cloud-controller-manager
description: Nameplate, an AWS cloud-controller-manager whose Nodes are named by an EC2 tag
version: 0.1.0
# The tag that `make image` gives by default.
appVersion: dev
