from drivecap.scene.camera import NEAR_PLANE_M


def sees(camera, points_ego_m):
    """Whether points fall inside the picture."""
    points_m = camera.ego_SE3_camera.inverse().apply(points_ego_m)
    pixels = camera.project(points_m)
    inside = ((pixels >= 0) & (pixels < (camera.width_px, camera.height_px))).all(axis=-1)
    return inside & (points_m[..., 2] > NEAR_PLANE_M)
