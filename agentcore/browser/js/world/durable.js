// Descriptions of targets that outlast a redesign.

export const durableCalls = {};
