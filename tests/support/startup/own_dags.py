"""An auth manager with rights to single DAGs, as FAB's and Keycloak's have."""

from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager


class OwnDagsAuthManager(SimpleAuthManager):
    """A viewer may read only the DAGs that have their name in them, and no asset."""

    def is_authorized_dag(self, *, user, details=None, **request):
        foreign = details and details.id and user.username not in details.id
        if foreign and user.role.lower() == "viewer":
            return False
        return super().is_authorized_dag(user=user, details=details, **request)

    def is_authorized_asset(self, *, user, **request):
        return user.role.lower() != "viewer" and super().is_authorized_asset(user=user, **request)
