import { AllCommunityModule, createGrid, ModuleRegistry } from "ag-grid-community";

/** Draws an AG Grid. `window.state().rows` has every row's cells, in the sorted order. */
export function drawGrid(settings) {
  ModuleRegistry.registerModules([AllCommunityModule]);
  const root = document.getElementById("root");
  root.style.height = "560px";
  const grid = createGrid(root, settings);
  window.state = () => {
    const rows = [];
    grid.forEachNodeAfterFilterAndSort(({ data }) => rows.push(settings.columnDefs.map(({ field }) => data[field])));
    return {
      rows,
      selected: grid.getSelectedRows().map(({ id }) => id),
      sort: grid.getColumnState().filter(({ sort }) => sort).map(({ colId, sort }) => `${colId} ${sort}`),
      page: grid.paginationGetCurrentPage() + 1,
      firstRow: grid.getFirstDisplayedRowIndex(),
      left: grid.getHorizontalPixelRange().left,
    };
  };
}
