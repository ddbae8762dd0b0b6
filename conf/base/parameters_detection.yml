# The maneuver detector. docs/events.md describes the method.
detection:
  range_m: 50.0 # farthest actor, center to center, at the event's time; at most 35 where tracks come from video
  viewpoint: null # a track id to treat as the ego; a pipeline puts those events in viewpoint_events.parquet
  rules: [] # your own rules, each as "module:function"

  look_ahead: # others are followed for clip(speed * horizon_s, min_m, max_m), and at least range_m
    horizon_s: 4.0
    min_m: 80.0 # beyond range_m, so that a vehicle at the edge of range can be seen to stay
    max_m: 150.0

  tracking:
    smoothing_s: 0.4 # positions and speeds are fitted over this long either side
    min_travel_m: 2.0 # a vehicle or pedestrian that moves less is standing
    fragment_gap_s: 1.0 # a new track continues a lost one if it starts this soon after it...
    fragment_miss_m: 2.0 # ...and this near where it was heading
    duplicate_s: 1.0 # like events of overlapping boxes this close in time are one

  matching: # of a track to lanes; a sample on a lane's edge costs 0.5
    step_m: 1.5 # travel between samples
    heading_deg: 35.0 # a heading this far from the lane's costs 1
    off_map_cost: 3.5 # of a sample in no lane
    neighbor_cost: 2.5 # of a move to the lane beside
    jump_cost: 7.0 # of a move to an unconnected lane, or on or off the map
    link_gap_m: 1.0 # a lane with no successor leads into one that starts this near its end
    default_width_m: 3.5 # of the ego's lane where there is no map

  crossing: # of a lane's edge: lane changes, cut-ins and cut-outs
    inside_widths: 0.5 # in the lane: nearer its center line than this many lane widths
    outside_widths: 0.6 # out of it: farther than this; in between, the last state holds
    hold_s: 1.0 # the old state and the new must each last this long
    return_s: 2.5 # a move undone this soon is no event...
    junction_return_s: 4.0 # ...or this soon, if mostly in a junction...
    return_widths: 0.25 # ...or however late, if it got less than this many lane widths past the edge
    reset_s: 0.5 # no vehicle enters or leaves this close to the ego's own lane change
    min_shift_m: 1.5 # least sideways move, however narrow the lane
    min_depth_m: 0.4 # least distance from the edge, before and after
    window_s: 5.0 # a move is sought this long either side of the edge...
    window_m: 20.0 # ...or over this much travel, if that takes longer
    own_share: 0.5 # least share of the move that is across the vehicle's own lane
    max_angle_deg: 50.0 # steepest angle to the lane during a cut-in or cut-out
    parallel_deg: 20.0 # lanes or headings within this angle run side by side
    branch_deg: 4.5 # least angle between the branches of a split or merge for a lane change

  turns:
    min_angle_deg: 45.0 # least turn of the ego, and least angle between its path and a side road
    max_radius_m: 40.0 # a wider curve is a bend in the road
    under_way_deg: 30.0 # least turn of another vehicle, of a wide swing, or of a route not yet driven
    swing_m: 10.0 # reaching the next lane this soon after a junction is part of the turn
    oncoming_deg: 140.0 # least angle to the ego's heading for an oncoming vehicle

  speeds:
    stopped_mps: 0.5
    moving_mps: 2.0
    standstill_s: 0.5 # shortest stop
    hard_braking_mps2: 3.0 # the ego's deceleration, over one second
    lead_braking_mps2: 2.0 # the same for the vehicle ahead
    min_drop_mps: 3.0 # least speed lost in either

  passing:
    max_apart_m: 5.5 # center to center, when abreast
    max_angle_deg: 30.0 # between the two headings, when abreast
    walk_across_m: 1.0 # who crosses the ego's path gets this far from its center line on both sides
    walk_angle_deg: 30.0 # a pedestrian crosses it at this angle or more

  following: # tailgating
    headway_s: 0.9 # the gap, bumper to bumper, over the ego's speed is less than this...
    hold_s: 3.0 # ...for this long...
    min_speed_mps: 8.0 # ...at this speed or more
    grace_s: 4.0 # time to drop back from a vehicle that has entered the lane

  danger: # incidents and swerves
    ttc_s: 1.5 # a near miss comes this close to a collision...
    required_mps2: 3.35 # ...which takes this deceleration to avoid...
    evasive_mps2: 4.0 # ...and one of the two brakes this hard, or swerves
    pet_s: 0.6 # or their paths cross, with this little time between them
    street_pet_s: 1.0 # the same for two road users before a fixed camera; at most 3
    swerve_mps2: 2.2 # least sideways acceleration, first one way and then the other

  visible:
    within_s: 1.0 # the actor is looked for this long either side of the event
    min_share: 0.15 # of its box must be in the picture, and of that part not hidden by a vehicle
