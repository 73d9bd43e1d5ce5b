# Thumos14 with all 101 classes, trained on its 1,010 validation videos. Detection is still scored on 20 classes.
version: 1
format: thumos14
data: null
classes: 101
test_videos: 212
settings:
  protocol: activitynet
  ious: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
  passes: 2500  # 50,000 steps, as the authors train
paper:  # tables 1 and 3 of Paul, Roy and Roy-Chowdhury (2018)
  companion: thumos14
  detection:
    MILL, i3d: {0.1: 46.5, 0.2: 39.9, 0.3: 31.2, 0.4: 24.0, 0.5: 16.9, 0.7: 4.4}
    MILL + CASL, i3d: {0.1: 53.7, 0.2: 48.5, 0.3: 39.2, 0.4: 29.9, 0.5: 22.0, 0.7: 7.3}
  classification:
    MILL + CASL, i3d: 85.6
