// Why a request failed, in words, or null if it did not.

export async function failureOf(request) {
  try {
    const response = await request;
    if (response.ok) return null;
    if (response.status === 401) return "The app was restarted. Open the link that it printed.";
    return (await response.json()).message;
  } catch {
    return "The app does not answer. Is “ray-ser review” still running?";
  }
}
