# Thumos14's 20 classes with temporal annotations. Name the folder that it was unzipped in with data=FOLDER.
version: 1
format: thumos14
data: null
classes: 20
test_videos: 212
settings:
  protocol: activitynet
  ious: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
  passes: 2500  # 50,000 steps, as the authors train
paper:  # table 1 of Paul, Roy and Roy-Chowdhury (2018)
  companion: thumos14_101
  detection:
    MILL + CASL, untrimmednet: {0.1: 49.0, 0.2: 42.8, 0.3: 32.0, 0.4: 26.0, 0.5: 18.8, 0.7: 6.2}
    MILL + CASL, i3d: {0.1: 55.2, 0.2: 49.6, 0.3: 40.1, 0.4: 31.1, 0.5: 22.8, 0.7: 7.6}
