import { ORDER_COLUMNS, orders } from "./shared/data.js";
import { drawGrid } from "./shared/grid.js";

drawGrid({
  columnDefs: Object.entries(ORDER_COLUMNS).map(([field, headerName]) => ({ field, headerName })),
  rowData: orders(120),
  rowSelection: { mode: "singleRow", checkboxes: false, enableClickSelection: true },
  pagination: true,
  paginationPageSize: 50,
});
