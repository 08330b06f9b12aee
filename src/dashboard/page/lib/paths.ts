/** The addresses of the views. */
const part = encodeURIComponent;

export const projectPath = (project: string): string => `/?project=${part(project)}`;

export const sessionPath = (project: string, session: string): string => `/p/${part(project)}/s/${part(session)}`;

export const filesPath = (project: string, session: string, path = ""): string =>
  `${sessionPath(project, session)}/files/${path.split("/").map(part).join("/")}`;

export const reviewPath = (project: string, run: string): string => `/p/${part(project)}/r/${part(run)}`;
