# Lets a stock Nav2 use `grid`. Run only the segmenter and the mapper beside it, since it has its own planner.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      rolling_window: true
      track_unknown_space: true
      trinary_costmap: false
      plugins: [camera, inflation]
      camera:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /grid
        map_subscribe_transient_local: true
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
