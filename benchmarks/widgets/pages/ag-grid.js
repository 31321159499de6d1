import { ORDER_COLUMNS, orders, range } from "./shared/data.js";
import { drawGrid } from "./shared/grid.js";

const weeks = range(8);
drawGrid({
  columnDefs: [
    ...Object.entries(ORDER_COLUMNS).map(([field, headerName]) => ({
      field, headerName, pinned: field === "id", editable: field === "note",
    })),
    ...weeks.map((week) => ({ field: `week${week}`, headerName: `Week ${week}` })),
  ],
  rowData: orders(1000).map((row) => ({ ...row, ...Object.fromEntries(weeks.map((week) => [`week${week}`, row.amount * week])) })),
  rowSelection: { mode: "multiRow" },
});
