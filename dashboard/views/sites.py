"""Settings → Sites: known reads and rules."""

from collections import defaultdict
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_GET, require_POST

from dashboard.access import person
from dashboard.formats.csv_export import attachment
from dashboard.lib.errors import Refused
from dashboard.models import KnownRead
from dashboard.services.permits import grants, import_export
from dashboard.views.common import needs, refreshed


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    sites: dict[str, dict[str, list[Any]]] = defaultdict(lambda: {"reads": [], "rules": []})
    for kind, rows in (("reads", KnownRead.objects.all()), ("rules", grants.live_rules())):
        for row in person(request.user).without_private(rows).select_related("session").order_by("-created_at"):
            sites[row.origin.replace("ws", "http", 1) if row.origin.startswith("ws") else row.origin][kind].append(row)
    return render(request, "dashboard/settings/sites.html", {"sites": sorted(sites.items())})


@require_POST
def revoke_read(request: HttpRequest, read_id: str) -> HttpResponse:
    grants.revoke_read(read_id, person(request.user))
    return refreshed(request, "The known read is revoked. That control asks again.")


@require_POST
def revoke_rule(request: HttpRequest, rule_id: int) -> HttpResponse:
    grants.revoke_rule(rule_id, person(request.user))
    return refreshed(request, "The rule is revoked. Such requests ask again.")


@require_GET
@needs("approve")
def export(request: HttpRequest) -> HttpResponse:
    document, layout = import_export.export(request.GET.get("site", "")), {"indent": 2, "ensure_ascii": False}
    return JsonResponse(document, json_dumps_params=layout, headers=attachment("pilothouse-sites.json"))


@require_POST
@needs("approve")
def import_file(request: HttpRequest) -> HttpResponse:
    if not (upload := request.FILES.get("file")):
        raise Refused(400, "Choose a file that was exported from this page.")
    result = import_export.import_file(upload.read(import_export.LARGEST_FILE + 1), person(request.user))
    sentences = [f"Imported {result.added} new entr{pluralize(result.added, 'y,ies')}."]
    if result.known:
        sentences.append(f"{result.known} {pluralize(result.known, 'was,were')} here already.")
    if result.left_out:
        sentences.append(f"Left out, as expired or for another server’s session: {result.left_out}.")
    return refreshed(request, " ".join(sentences))
