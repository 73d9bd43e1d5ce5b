# ActivityNet 1.2. Name the folder that holds its JSON file and its videos with data=FOLDER.
version: 1
format: activitynet
data: null
annotations: activity_net.v1-2*.json
missing: leave_out  # some videos are always gone; score_as_missed keeps their segments in the truth
settings:
  protocol: activitynet
  ious: [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95]
  smooth_rows: 351
  segment_threshold: 0.3
paper:  # tables 2 and 4 of Paul, Roy and Roy-Chowdhury (2018)
  detection:
    MILL + CASL, i3d: {0.1: 53.9, 0.2: 49.8, 0.3: 45.5, 0.4: 41.6, 0.5: 37.0, 0.7: 14.6, average: 18.0}
  classification:
    MILL + CASL, i3d: 93.2
