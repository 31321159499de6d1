"""The screens. The API's routes are in api/."""

from dashboard.urls import operations, review, team, watching

urlpatterns = [*watching.urlpatterns, *review.urlpatterns, *team.urlpatterns, *operations.urlpatterns]
