"""Cross-view geolocalization: the aerial tile of a street-level picture, and the reasons for it."""
