from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from agentcore.text import clean
from dashboard.models import Session
from dashboard.presenters import documents, timeline
from dashboard.services import paging, sessions

_PAGE_SIZE = 50


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    search = clean(request.GET.get("q", "").strip())[:200]
    matching = Session.objects.filter(Q(title__icontains=search) | Q(url__icontains=search))
    rows, following = paging.page(matching, request.GET.get("cursor", ""), _PAGE_SIZE)
    return render(request, "dashboard/history.html", {"sessions": rows, "next": following, "search": search})


@require_GET
def trace(request: HttpRequest, session_id: str) -> HttpResponse:
    session, after = sessions.get(session_id), request.GET.get("after", "")
    entries, following = timeline.trace_entries(session, int(after) if after.isdecimal() and len(after) < 10 else 0)
    return render(request, "dashboard/trace.html", {"session": session, "entries": entries, "next": following})


@require_GET
def trace_json(request: HttpRequest, session_id: str) -> HttpResponse:
    session = sessions.get(session_id)
    headers = {"Content-Disposition": f'attachment; filename="trace-{session.pk}.json"'}
    return JsonResponse(documents.trace(session), headers=headers, json_dumps_params={"indent": 1})
