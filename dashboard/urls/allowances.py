"""Allowances: their pages, their form on a card, and the demo's offer of one."""

from django.urls import URLPattern, path

from dashboard.views import allowance_form, allowances, demo

urlpatterns: list[URLPattern] = [
    path("allowances", allowances.listing, name="allowances"),
    path("allowances/summary", allowances.summary, name="allowance-summary"),
    path("allowances/<str:allowance_id>", allowances.page, name="allowance"),
    path("allowances/<str:allowance_id>/revoke", allowances.revoke, name="revoke-allowance"),
    path("allowances/<str:allowance_id>/keep", allowances.keep, name="keep-allowance"),
    path("allowances/<str:allowance_id>/share", allowances.share, name="share-allowance"),
    path("approvals/<str:approval_id>/allowance", allowance_form.form, name="allowance-form"),
    path("approvals/<str:approval_id>/allowance/preview", allowance_form.preview, name="preview-allowance"),
    path("approvals/<str:approval_id>/allowance/grant", allowance_form.grant, name="grant-allowance"),
    path("sessions/<str:session_id>/demo-offer", demo.show_offer, name="demo-offer"),
    path("sessions/<str:session_id>/demo-offer/accept", demo.accept_offer, name="accept-demo-offer"),
]
