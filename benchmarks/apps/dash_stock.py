import sys

from dash import Dash, Input, Output, State, dcc, html
from stock import matching, record

app = Dash(__name__)
app.layout = html.Div(
    [
        html.H1("Stock"),
        html.Label(["Search", dcc.Input(id="a")]),
        html.P(id="b"),
        html.Button("Show details", id="c"),
        html.P(id="d"),
        dcc.RadioItems(["North", "South"], "North", id="e"),
        html.P(id="f"),
        html.Label(["Quantity", dcc.Input(id="g")]),
        html.Button("Reorder", id="h"),
        html.P(id="i"),
        dcc.Checklist(["Listed"], id="j"),
        html.P(id="k"),
    ]
)
app.callback(Output("b", "children"), Input("a", "value"))(matching)
app.callback(Output("f", "children"), Input("e", "value"))(lambda place: f"Viewing {place}")
later = {"prevent_initial_call": True}
app.callback(Output("d", "children"), Input("c", "n_clicks"), **later)(lambda _: "Kept in aisle nine")
app.callback(Output("i", "children"), Input("h", "n_clicks"), State("g", "value"), **later)(
    lambda _, quantity: record(f"reorder-{quantity}")
)
app.callback(Output("k", "children"), Input("j", "value"), **later)(lambda _: record("listed"))
app.run(host="127.0.0.1", port=int(sys.argv[1]))
