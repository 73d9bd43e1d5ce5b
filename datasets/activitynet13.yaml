# ActivityNet 1.3. Name the folder that holds its JSON file and its videos with data=FOLDER.
version: 1
format: activitynet
data: null
annotations: activity_net.v1-3*.json
missing: leave_out  # some videos are always gone; score_as_missed keeps their segments in the truth
settings:
  protocol: activitynet
  ious: [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95]
  smooth_rows: 351
  segment_threshold: 0.3
