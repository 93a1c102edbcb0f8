// The hub serves Leaflet as a module with this one export.
export * as leaflet from "leaflet";
